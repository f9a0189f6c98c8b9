cimport cython

from skitter._extract.content cimport blocks
from skitter._extract.content.blocks cimport Block, Box, Layout

cdef long _DIVISION, _SECTION, _CELL, _HEADER_CELL

@cython.locals(at=long, count=long, block=Block, box=Box, kept_before=cython.long[::1])
cpdef prune(Layout layout, long title)
cdef _remove(Box box)
