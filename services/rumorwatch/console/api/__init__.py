"""The JSON API. The pages show what its reads return, and act through its writes."""

from typing import Annotated

from pydantic import BaseModel, Field

Id = Annotated[int, Field(ge=1, lt=2**63)]
PageNumber = Annotated[int, Field(ge=1, le=1_000_000)]


class Body(BaseModel, extra="forbid", str_max_length=2_000):
    pass
