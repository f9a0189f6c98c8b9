cimport cython

from skitter._extract.content cimport names
from skitter._extract.content.blocks cimport Block, Box, Layout

cdef long long _PLAIN, _AMBIGUOUS, _SUSPECT, _NOTE
cdef long _CONTAINERS, _TABLE_PARTS, _DIVISION, _PRE, _TABLE

@cython.locals(box=Box, block=Block)
cpdef mark(Layout layout, long title)
@cython.locals(is_links=bint)
cdef bint _is_believed(Box box, Box root)
