//! Options whose values are the library's named enums.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, Command, Error};

/// The parser for one, which lets the help and the shell list its names.
macro_rules! one_of {
    ($type:ty) => {
        crate::names::Listed(<$type>::ALL.iter().map(|one| one.name()).collect(), str::parse::<$type>)
    };
}

pub(crate) use one_of;

#[derive(Clone)]
pub struct Listed<Parser>(pub Vec<&'static str>, pub Parser);

impl<Parser: TypedValueParser> TypedValueParser for Listed<Parser> {
    type Value = Parser::Value;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, word: &OsStr) -> Result<Self::Value, Error> {
        self.1.parse_ref(command, arg, word)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(PossibleValue::new)))
    }
}
