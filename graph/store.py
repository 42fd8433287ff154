"""A run's SQLite store. Every write is keyed, so a node that runs twice changes nothing the second time."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from acqforge.agents.model import Reply
from acqforge.graph.candidate import Candidate, Origin, Status
from acqforge.tasks.errors import InputError

FILENAME = "run.sqlite"
UNFINISHED = ".new.sqlite"  # a store being created
FORMAT = 2  # format 1 has the same tables, but its scores are from an earlier prior

SCHEMA = f"""
PRAGMA user_version = {FORMAT};
-- Anything that a step decides once, as JSON: parents, prompts, reflections, reviews. Step 0 has the run's own.
CREATE TABLE records (kind TEXT, step INTEGER, value TEXT NOT NULL, PRIMARY KEY (kind, step));
CREATE TABLE replies (
    step INTEGER, prompt TEXT, slot INTEGER, role TEXT, model TEXT, text TEXT,
    prompt_tokens INTEGER, completion_tokens INTEGER, seconds REAL, truncated INTEGER,
    PRIMARY KEY (step, prompt, slot));
CREATE TABLE candidates (
    id INTEGER PRIMARY KEY, step INTEGER, slot INTEGER, origin TEXT, author TEXT, code TEXT, parents TEXT,
    status TEXT, cause TEXT, error TEXT, repairs INTEGER DEFAULT 0, fingerprint TEXT, reach REAL, twin INTEGER,
    fitness REAL, replays INTEGER DEFAULT 0, seconds REAL, UNIQUE (step, slot));
CREATE INDEX by_fingerprint ON candidates (fingerprint);
CREATE INDEX by_fitness ON candidates (status, fitness DESC, id);
CREATE INDEX by_kind ON candidates (origin, status, twin, repairs);
CREATE TABLE measurements (candidate INTEGER, part TEXT, summary TEXT, PRIMARY KEY (candidate, part));
-- Members of one island with the same `scores` on every training task form a cluster.
CREATE TABLE members (
    island INTEGER, candidate INTEGER, fitness REAL, scores TEXT, length INTEGER, PRIMARY KEY (island, candidate));
CREATE INDEX by_island ON members (island, fitness DESC, candidate);
"""


def connect(folder: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(folder / FILENAME, timeout=30, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA synchronous = NORMAL")
    return connection


class Store:
    def __init__(self, folder: Path) -> None:
        if not (folder / FILENAME).is_file():
            raise InputError(f"{folder} holds no run. Give the folder that `acqforge discover` wrote.")
        try:
            self._db = connect(folder)
            [(self.format,)] = self._db.execute("PRAGMA user_version")
        except sqlite3.OperationalError:
            raise  # the disk's fault, not the file's
        except sqlite3.DatabaseError as error:
            raise InputError(f"{folder / FILENAME} is damaged ({error}). Restore it from a copy.") from None
        if not 1 <= self.format <= FORMAT:
            raise InputError(
                f"{folder} has format {self.format}; this acqforge reads up to {FORMAT}. Upgrade acqforge."
            )

    @staticmethod
    def create(folder: Path, records: Mapping[str, Any]) -> None:
        """Make a store that holds the run's own records. It appears whole or not at all."""
        for leftover in folder.glob(f"{UNFINISHED}*"):
            leftover.unlink()
        with closing(sqlite3.connect(folder / UNFINISHED)) as db:
            db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {SCHEMA}")
            db.executemany("INSERT INTO records VALUES (?, 0, ?)", [(k, json.dumps(v)) for k, v in records.items()])
            db.commit()
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (folder / UNFINISHED).rename(folder / FILENAME)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[None]:
        """All of the block's writes, or none. Its reads see one moment of the run."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield

    # Records

    def get(self, kind: str, step: int = 0) -> Any:
        """The record's value, or None."""
        row = self._db.execute("SELECT value FROM records WHERE kind = ? AND step = ?", (kind, step)).fetchone()
        return row and json.loads(row[0])

    def put(self, kind: str, value: Any, step: int = 0) -> None:
        self._db.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", (kind, step, json.dumps(value)))

    def history(self, kind: str, last: int = -1) -> dict[int, Any]:
        """The records of a kind by step, oldest first: all, or the `last` few."""
        query = "SELECT step, value FROM records WHERE kind = ? ORDER BY step DESC LIMIT ?"
        return {step: json.loads(value) for step, value in self._db.execute(query, (kind, last)).fetchall()[::-1]}

    # Replies

    def replies(self, step: int, prompt: str) -> dict[int, tuple[str, Reply]]:
        """By slot, each with the model that gave it."""
        rows = self._db.execute(
            "SELECT slot, model, text, prompt_tokens, completion_tokens, seconds, truncated FROM replies "
            "WHERE step = ? AND prompt = ? ORDER BY slot",
            (step, prompt),
        )
        return {slot: (model, Reply(*reply)) for slot, model, *reply in rows}

    def add_replies(self, step: int, prompt: str, role: str, model: str, replies: Mapping[int, Reply]) -> None:
        rows = [(step, prompt, slot, role, model, *asdict(reply).values()) for slot, reply in replies.items()]
        with self.transaction():
            self._db.executemany("INSERT INTO replies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def usage(self) -> list[dict[str, Any]]:
        """Calls, tokens and time, for each role and model."""
        rows = self._db.execute(
            "SELECT role, model, COUNT(*), SUM(prompt_tokens), SUM(completion_tokens), SUM(seconds) "
            "FROM replies GROUP BY role, model ORDER BY MIN(rowid)"
        )
        names = ("role", "model", "calls", "prompt_tokens", "completion_tokens", "seconds")
        return [dict(zip(names, row, strict=True)) for row in rows]

    # Candidates

    def add(
        self,
        step: int,
        slot: int,
        origin: Origin,
        author: str,
        code: str,
        parents: Sequence[int],
        status: Status,
        cause: str | None = None,
        error: str | None = None,
    ) -> None:
        self._db.execute(
            "INSERT OR IGNORE INTO candidates (step, slot, origin, author, code, parents, status, cause, error) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (step, slot, origin, author, code, json.dumps(parents), status, cause, error),
        )

    def update(self, candidate: int, **fields: Any) -> None:
        columns = ", ".join(f"{name} = ?" for name in fields)
        self._db.execute(f"UPDATE candidates SET {columns} WHERE id = ?", (*fields.values(), candidate))

    def candidate(self, candidate: int) -> Candidate:
        """Raises KeyError if there is none by that number."""
        return {found.id: found for found in self._select("WHERE id = ?", candidate)}[candidate]

    def candidates(self, step: int | None = None, status: Status | None = None) -> list[Candidate]:
        found = self._select("ORDER BY id") if step is None else self._select("WHERE step = ? ORDER BY slot", step)
        return [candidate for candidate in found if status in (None, candidate.status)]

    def ranking(self, limit: int = -1) -> list[Candidate]:
        """The scored candidates, the fittest first; of equals, the earlier."""
        return self._select("WHERE status = 'scored' ORDER BY fitness DESC, id LIMIT ?", limit)

    def first_with(self, fingerprint: str) -> int | None:
        query = "SELECT MIN(id) FROM candidates WHERE fingerprint = ? AND twin IS NULL"
        return self._db.execute(query, (fingerprint,)).fetchone()[0]

    def counts(self) -> dict[str, int]:
        """What became of the candidates that a model wrote."""
        row = self._db.execute(
            "SELECT COUNT(*), TOTAL(status = 'scored' AND twin IS NULL), TOTAL(twin IS NOT NULL), "
            "TOTAL(status = 'failed'), TOTAL(status = 'rejected'), TOTAL(repairs > 0), "
            "TOTAL(repairs > 0 AND status NOT IN ('failed', 'proposed')) FROM candidates WHERE origin = 'model'"
        ).fetchone()
        names = ("proposed", "scored", "duplicates", "failed", "rejected", "sent_to_repair", "repaired")
        return {name: int(count) for name, count in zip(names, row, strict=True)}

    def failures(self, since: int = 0) -> list[dict[str, Any]]:
        """Each cause of failure from that step on, the commonest first, with its latest message."""
        rows = self._db.execute(
            "SELECT cause, COUNT(*), error, MAX(id) FROM candidates WHERE step >= ? AND +status = 'failed' "
            "GROUP BY cause ORDER BY 2 DESC, cause",
            (since,),
        )
        return [{"cause": cause, "count": count, "example": error} for cause, count, error, _ in rows]

    def _select(self, clause: str, *values: Any) -> list[Candidate]:
        cursor = self._db.execute(f"SELECT * FROM candidates {clause}", values)
        names = [column[0] for column in cursor.description]
        rows: list[dict[str, Any]] = [dict(zip(names, row, strict=True)) for row in cursor]
        for row in rows:
            row["parents"] = tuple(json.loads(row["parents"]))
        return [Candidate(**row) for row in rows]

    # Measurements

    def measurement(self, candidate: int, part: str) -> Any:
        """A `Performance.summary()`, or None."""
        query = "SELECT summary FROM measurements WHERE candidate = ? AND part = ?"
        row = self._db.execute(query, (candidate, part)).fetchone()
        return row and json.loads(row[0])

    def add_measurement(self, candidate: int, part: str, summary: Mapping[str, Any]) -> None:
        self._db.execute("INSERT INTO measurements VALUES (?, ?, ?)", (candidate, part, json.dumps(summary)))

    def set_aside_scores(self) -> None:
        """Bring the store to today's format: its candidates wait to be scored again, and the old scores are kept."""
        with self.transaction():
            scored = {candidate.id: candidate for candidate in self.ranking()}
            homes: dict[int, list[int]] = {number: [] for number in scored}
            for island, number in self._db.execute("SELECT island, candidate FROM members").fetchall():
                homes[number].append(island)
            self.put("to score again", homes)
            self.put(f"fitness in format {self.format}", {number: c.fitness for number, c in scored.items()})
            self._db.execute("UPDATE measurements SET part = part || ' in format ' || ?", (self.format,))
            self._db.execute("UPDATE candidates SET status = 'ready' WHERE status IN ('evaluated', 'scored')")
            self._db.execute("DELETE FROM members")
            self._db.execute(f"PRAGMA user_version = {FORMAT}")
        self.format = FORMAT

    # Islands

    def members(self, island: int, limit: int) -> list[tuple[int, float, str, int]]:
        """The fittest as (candidate, fitness, scores, length of code)."""
        return self._db.execute(
            "SELECT candidate, fitness, scores, length FROM members WHERE island = ? "
            "ORDER BY fitness DESC, candidate LIMIT ?",
            (island, limit),
        ).fetchall()

    def admit(self, island: int, candidate: int, fitness: float, scores: str, length: int) -> None:
        row = (island, candidate, fitness, scores, length)
        self._db.execute("INSERT OR IGNORE INTO members VALUES (?, ?, ?, ?, ?)", row)

    def expel(self, candidate: int) -> None:
        self._db.execute("DELETE FROM members WHERE candidate = ?", (candidate,))

    def empty(self, island: int) -> None:
        self._db.execute("DELETE FROM members WHERE island = ?", (island,))
