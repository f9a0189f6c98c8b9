cimport cython

from skitter._extract.content cimport names, words

cdef int INLINE, LINK, ITALIC, IMAGE, BREAK, FORMULA, DIVISION, SECTION, RULE, TABLE, HEADER_CELL, PRE, SUBHEADING, H1, H3
cdef int _SENTENCE
cdef dict _PARTS
cdef object _attr
cdef long long _HIDDEN, _UNSPOKEN, _PANEL, _TITLE, _GALLERY, _HASH


@cython.final
@cython.no_gc
cdef class Box:
    cdef public object element
    cdef public Box parent, named, wider, pictured
    cdef public long long kinds, id_kinds, signature, path
    cdef public long part, depth, unread, within, first, end, first_text, last_text
    cdef public long ink, linked, prose, images, headings, header_cells, structures, twins, density
    cdef public bint has_own_text, in_data_table, is_clutter, is_removed, is_apart, is_amid_text


@cython.final
@cython.no_gc
cdef class Block:
    cdef public Box holder, box
    cdef public long start, end, ink, linked, prose, italic
    cdef public long links, images, formulas, breaks
    cdef public long stops, digits, signs, last, opening, chance
    cdef public long first_word, end_word, prices, topical, familiar
    cdef public long long digest
    cdef public bint is_clutter, is_kept


@cython.final
cdef class Layout:
    cdef public list nodes, boxes, blocks, unspoken
    cdef public Box root
    cdef dict _marked
    cdef list _holders
    cdef Block _block
    cdef public words.Words words
    cdef bint _link_opened

    @cython.locals(box=Box, child=Box, at=Py_ssize_t)
    cdef _walk(self)
    @cython.locals(box=Box, tag=str, classes=str, name=str)
    cdef Box _open(self, object element, Box parent, Py_ssize_t at)
    cdef _close(self, Box box)
    cdef Block _extend(self, Box box, Py_ssize_t at)
    cdef _add_text(self, str text, Box box, Py_ssize_t at)
    cdef _end_block(self)
    @cython.locals(at=long, block=Block, may_head=bint)
    cpdef list title_candidates(self, long opening, long least_ink, long most_ink)


@cython.locals(block=Block, first=Block, last=Block)
cpdef Box box_of_kept(Layout layout)
cpdef Box common_box(Box one, Box other)

@cython.locals(character=Py_UCS4)
cdef bint _is_blank(str text)

@cython.locals(ink=long, code=long, character=Py_UCS4, digest=cython.longlong)
cdef long _measure(str text, Block block) except -1

@cython.locals(character=Py_UCS4, digest=cython.longlong)
cdef long long _hash_of_first(str classes) except -1
