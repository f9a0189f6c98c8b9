cimport cython

cdef long _LONG, _MASK


@cython.final
cdef class Words:
    cdef public unsigned short[::1] hashes
    cdef public long count

    @cython.locals(character=Py_UCS4, code=long, digest=cython.longlong, length=long, is_letter=bint, longer=cython.ushort[::1])
    cpdef add(self, str text)
    cdef inline void _put(self, long long digest, long length)
