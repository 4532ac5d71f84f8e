"""The dependency that gives the register's routers their register."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends
from fastapi import Path as PathParameter

from linepatrol.jobs.kinds import REGISTER_ACTOR
from linepatrol.register.edits import UnknownRecordError
from linepatrol.server.context import WorkspaceDependency
from linepatrol.utils.coded_errors import CodedError
from linepatrol.workflows.register import Register

RecordId = Annotated[int, PathParameter(ge=1, lt=2**63)]


async def get_register(workspace: WorkspaceDependency) -> AsyncIterator[Register]:
    """Yield the register, and give its errors a code."""
    try:
        yield Register(workspace.directory, REGISTER_ACTOR)
    except UnknownRecordError as error:
        raise CodedError("register_record_not_found", str(error)) from error


RegisterDependency = Annotated[Register, Depends(get_register)]
