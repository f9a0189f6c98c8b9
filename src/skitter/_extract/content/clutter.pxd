cimport cython

from skitter._extract.content cimport names
from skitter._extract.content.blocks cimport Block, Box, Layout

cdef long long _PLAIN, _AMBIGUOUS, _SUSPECT, _NOTE, _HIDDEN, _ADVERT, _SHARING, _MENU, _FOOTER
cdef long long _UNWANTED, _MARKED_AS_CONTENT
cdef long _CONTAINERS, _TABLE_PARTS, _DIVISION, _PARAGRAPH, _QUOTED, _TABLE

@cython.locals(box=Box, block=Block, is_own=bint)
cpdef mark(Layout layout, long title)
@cython.locals(box=Box)
cpdef Box titled_part(Layout layout, long title)
@cython.locals(at=long, block=Block)
cdef _find_bodies(Layout layout)
@cython.locals(is_links=bint, is_section=bint)
cdef bint _is_believed(Box box, Box root, bint is_own)
