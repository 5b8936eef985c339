"""Uploaded files and what their owner said of each. Files and answers can change at any time."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from fairviz.core import limits
from fairviz.core.dataset import Dataset
from fairviz.core.text import plain
from fairviz.io.readers.choices import SKIP, Choices
from fairviz.io.readers.files.sources import Source, from_bytes

ROLE, ENCODING, DECIMAL, COLUMN, WHERE = "roles", "encoding", "decimal", "columns", "where"

NAMELESS = "upload"


class Topic(NamedTuple):
    """What an answer is about. `kind` is a field of `Choices`; `detail` is a column's meaning, or a header."""

    table: str
    kind: str
    detail: str = ""


@dataclass(frozen=True, eq=False)
class Upload:
    """Answers belong to a file and not to a role, so that they leave with it."""

    name: str = ""
    # Each file, and the uploaded bytes that it lies in.
    files: Mapping[Source, bytes] = field(default_factory=dict)
    answers: Mapping[Topic, str] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Dataset) -> "Upload":
        files = [
            (f"{role}.parquet", table.to_parquet(index=False)) for role, table in dataset.tables_to_write().items()
        ]
        return replace(cls().with_files(files), name=dataset.name)

    @property
    def size(self) -> int:
        return sum({id(content): len(content) for content in self.files.values()}.values())

    def with_files(self, added: Collection[tuple[str, bytes]]) -> "Upload":
        require_upload_size(self.size + sum(len(content) for _, content in added))
        files = dict(self.files)
        names = {source.name for source in self.files}
        for name, content in added:
            for source in from_bytes(name, content):
                free = _free_name(source, names)
                names.add(free)
                files[replace(source, name=free)] = content
        only_name = next(iter(added))[0].removesuffix(".zip") if len(added) == 1 else NAMELESS
        return replace(self, name=self.name or only_name, files=files)

    def mended(self, added: Collection[tuple[str, bytes]]) -> "Upload":
        """With these files, each in place of any that has its name."""
        names = {source.name for source in Upload().with_files(added).files}
        upload = self
        for source in self.files:
            if source.name in names:
                upload = upload.without(source)
        return upload.with_files(added)

    def without(self, file: Source) -> "Upload":
        gone = file.pieces or (file,)
        return replace(
            self,
            files={source: content for source, content in self.files.items() if source not in gone},
            answers={
                topic: answer
                for topic, answer in self.answers.items()
                if topic.table != file.name and not topic.table.startswith(f"{file.name}#")
            },
        )

    def answered(self, topic: Topic, answer: str) -> "Upload":
        answers = dict(self.answers)
        if topic.kind == ROLE:
            # A role has one holder, and a table's columns mean other things in another role.
            answers |= {other: SKIP for other in answers if other.kind == ROLE and answers[other] == answer}
            answers = {t: a for t, a in answers.items() if t.table != topic.table or t.kind not in (COLUMN, WHERE)}
        return replace(self, answers=answers | {topic: answer})

    def choices(self, roles: Mapping[str, str]) -> Choices:
        """`roles` maps the tables in use to their roles, once those are known."""

        def said(kind: str) -> Iterable[tuple[Topic, str]]:
            return ((topic, answer) for topic, answer in self.answers.items() if topic.kind == kind)

        return Choices(
            roles={topic.table: role for topic, role in said(ROLE)},
            columns={f"{roles[t.table]}.{t.detail}": header for t, header in said(COLUMN) if t.table in roles},
            where={topic.detail: value for topic, value in said(WHERE) if topic.table in roles},
            encoding=",".join(f"{plain(topic.table)}={name}" for topic, name in said(ENCODING)) or Choices().encoding,
            decimal=self.answers.get(Topic("", DECIMAL)),
        )


def require_upload_size(size: int) -> None:
    limits.require_within(
        size, limits.UPLOAD_BYTES, "bytes", "The upload", "Run `fairviz serve FOLDER` where the files are."
    )


def _free_name(source: Source, taken: Collection[str]) -> str:
    """A second train.csv becomes train (2).csv."""
    stem, dot, suffix = source.base_name.partition(".")
    folder = source.name.removesuffix(source.base_name)
    others = (f"{folder}{stem} ({number}){dot}{suffix}" for number in count(2))
    return source.name if source.name not in taken else next(name for name in others if name not in taken)
