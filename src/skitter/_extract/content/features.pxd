cimport cython

from skitter._extract.content.blocks cimport Block, Box
from skitter._extract.content cimport words

cdef long _KINDS, _ABSENT, _HEADING
cdef long long _MAIN, _ARTICLE, _COMMENTS, _APART, _MASK


@cython.final
cdef class Group:
    cdef long count, ink, linked, prose, topical, familiar, words, stops, digits


@cython.final
cdef class Features:
    cdef public int[::1] row
    cdef public long width
    cdef list _blocks, _groups
    cdef dict _copies, _prose_by_style
    cdef long long _running_style, _running_parent
    cdef Box _root, _core
    cdef long _title, _lead, _page_width, _running_prose
    cdef long[::1] _trusted_before, _running_before, _running_after
    cdef long[::1] _ink_before, _linked_before, _prose_before, _copies_before, _heading_before
    cdef long[::1] _topical_before, _familiar_before, _prices_before, _peers_before

    @cython.locals(box=Box, twins=dict)
    cdef _link_boxes(self, list boxes)
    @cython.locals(at=long, heading=long, group=Group, groups=dict)
    cdef _group_blocks(self)
    @cython.locals(block=Block, box=Box, best=Box, weight=long, _=int)
    cdef Box _densest(self, list boxes)
    @cython.locals(at=long, prose=long, is_trusted=bint)
    cdef _find_running_text(self)
    cdef bint _is_running(self, long at)
    cdef _describe_run(self, Block block, long at)
    @cython.locals(box=Box, main=long, article=long, comments=long)
    cdef _describe_page(self, list boxes, object declared)
    @cython.locals(head=words.Words, in_head=cython.uchar[::1], in_core=cython.uchar[::1], word=long, at=long, own=long, best=long, likeness=long)
    cdef _compare_words(self, words.Words page, object declared)
    @cython.locals(_=int, count=long)
    cdef _describe_words(self, Block block, long at)
    cpdef describe(self, long at)
    cdef _describe_text(self, Block block, long at)
    @cython.locals(box=Box, kind=long, seen=cython.longlong, new=cython.longlong, _=int)
    cdef _describe_names(self, Block block)
    @cython.locals(_=int)
    cdef _describe_boxes(self, Block block, long at)
    @cython.locals(_=int)
    cdef _describe_place(self, Block block, long at)
    @cython.locals(step=long, reach=long, start=long, end=long)
    cdef _describe_neighbours(self, long at)
    cdef inline Block _block(self, long at)
    cdef inline Group _group(self, long at)
    cdef inline void _put(self, long value)


cdef long _share(long part, long whole) noexcept
cdef long _rough(long amount) noexcept
cdef long long _style_of(Box box)
cdef Box _first_around(Block block)
@cython.locals(_=int)
cdef long _twins_around(Box box)
cdef Box _around_both(Box box, long first, long end)
@cython.locals(character=Py_UCS4)
cdef long _ending(long code)
@cython.locals(character=Py_UCS4)
cdef long _opening(long code)
