cimport cython


@cython.final
cdef class Forest:
    cdef int[::1] _nodes, _values, _roots
    cdef int _depth

    @cython.locals(total=long, tree=long, a=long, b=long, c=long, d=long, _=int)
    cpdef long sum(self, int[::1] row)
