cimport cython

from skitter._extract.content.blocks cimport Block, Layout
from skitter._extract.content.features cimport Features
from skitter._extract.content.forest cimport Forest

cdef long _REACH, _STEP
cdef int[::1] _CHANCES


@cython.final
cdef class Model:
    cdef Forest _forest

    @cython.locals(at=long, block=Block, step=long)
    cpdef judge(self, Layout layout, Features page)
