cimport cython

cdef long long _HIDING, _DESCRIBES, _SUBJECT, _UTILITY, _SHOWS, _HASH
cdef long _LONGEST, _SLOTS


@cython.final
cdef class Vocabulary:
    cdef long long[::1] _keys, _bits

    cdef inline long long bits_of(self, long long key) noexcept
    @cython.locals(key=cython.longlong, character=Py_UCS4)
    cpdef bint has_any(self, str names)
    @cython.locals(slot=long)
    cdef inline long _slot(self, long long key) noexcept


cdef Vocabulary _BY_WORD, _BY_NAME

cdef long long _next_hash(long long key, long code) noexcept

@cython.locals(kinds=cython.longlong, start=Py_ssize_t, size=Py_ssize_t, at=Py_ssize_t)
cpdef long long kinds_of(str names) except -1

@cython.locals(kinds=cython.longlong, last=cython.longlong, name=cython.longlong, word=cython.longlong, whole=cython.longlong)
@cython.locals(at=Py_ssize_t, code=long, previous=long, is_letter=bint, is_utility=bint, is_subject=bint)
cdef long long _kinds_of_name(str names, Py_ssize_t start, Py_ssize_t end) except -1
