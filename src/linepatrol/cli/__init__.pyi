# `lazy_loader` reads this file at run time, so the imports must be relative.

from . import progress as progress
from . import tables as tables
