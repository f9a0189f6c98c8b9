cimport cython

cdef dict _known, _BY_WORD, _BY_NAME
cdef frozenset _DESCRIBES
cdef long long _HIDING

@cython.locals(kinds=cython.longlong, name=str, is_shown=bint)
cpdef long long kinds_of(str names) except -1

@cython.locals(kinds=cython.longlong, start=Py_ssize_t, at=Py_ssize_t, previous=Py_UCS4, character=Py_UCS4)
cdef long long _kinds_of_words(str name) except -1
