cimport cython

from skitter._extract.content cimport names

cdef dict _MEANINGS, _remembered
cdef names.Vocabulary _CLASSES
cdef long long _SUSPECT
cdef object _attr
cdef tuple _CLUTTER

@cython.locals(marks=tuple)
cdef tuple _of_classes(str classes)
@cython.locals(marks=list)
cdef list _of_attributes(object element)
