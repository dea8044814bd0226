"""What the console and its API show. Each read is bounded, however much is stored."""

from typing import Generic, TypeVar

from pydantic import BaseModel

_T = TypeVar("_T")


class Page(BaseModel, Generic[_T]):
    items: list[_T]
    page: int
    has_more: bool

    @classmethod
    def of(cls, rows: list[_T], page: int, size: int) -> "Page[_T]":
        """From the rows that `window` asked for."""
        return cls(items=rows[:size], page=page, has_more=len(rows) > size)


def window(page: int, size: int) -> str:
    return f"OFFSET {(page - 1) * size:d} LIMIT {size + 1:d}"
