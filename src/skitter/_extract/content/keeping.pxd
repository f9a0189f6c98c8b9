cimport cython

from skitter._extract.content cimport blocks, clutter
from skitter._extract.content.blocks cimport Block, Box, Layout

cdef long _DIVISION, _CELL, _TABLE, _LIST, _PRE, _HEADING, _RECALL, _LEAST_FOR_HEADING, _PARAGRAPH, _SHORTEST_ARTICLE
cdef long long _MAIN, _OPENED, _NO_ILLUSTRATION, _COMMENTS, _CAPTION, _QUOTE, _FRAME, _SITES_OWN, _HIDDEN, _SURE, _NOT_POSTED

@cython.locals(block=Block)
cpdef doubt_clutter(Layout layout)
@cython.locals(done=long, above=long, box=Box)
cpdef rule_out_comments(Layout layout, long title)
@cython.locals(done=long, ink=long, box=Box)
cpdef rule_out_captions(Layout layout, long title)
@cython.locals(at=long, ink=long)
cdef long _likely_ink(Layout layout, long first, long end)
@cython.locals(at=long)
cdef _rule_out(Layout layout, Box box, bint text_only=*)
@cython.locals(block=Block, ink_at=cython.long[::1], total=long, cut=long, best=long, ink=long, expected=long, chance=long, merit=long)
cpdef keep_likeliest(Layout layout)
@cython.locals(around=Box)
cpdef Box container(Layout layout, long title)
@cython.locals(at=long, others=long)
cpdef keep_whole(Layout layout, Box box)
@cython.locals(at=long, first=long, end=long, done=long, block=Block, box=Box)
cpdef drop_outer_links(Layout layout, long title)
@cython.locals(at=long, count=long, done=long, box=Box, kept_before=cython.long[::1], heads_content=bint, own=Box)
cpdef keep_structure(Layout layout, long title, bint is_thread)
@cython.locals(block=Block, box=Box)
cpdef keep_replies(Layout layout)
@cython.locals(at=long, done=long, block=Block, box=Box, body=Box, templates=set)
cpdef keep_posts_whole(Layout layout)
@cython.locals(at=long, last=long, between=long, block=Block)
cpdef fill_gaps(Layout layout)
@cython.locals(at=long, is_links=bint)
cpdef keep_unnamed(Layout layout, Box box, long title)
cdef bint _heads_links(Layout layout, long heading)
cdef bint _stays_whole(Box box, long[::1] kept_before, bint is_thread)
cdef bint _is_amid_content(Box box, long[::1] kept_before)
@cython.locals(box=Box, _=int)
cdef bint _has_kind(Box start, long long kinds, Box within)
cdef Block _block(Layout layout, long at)
