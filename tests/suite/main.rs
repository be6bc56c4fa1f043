//! The library's tests, in one program so that it is linked once.

mod histories;
