//! Enums whose variants have names, for messages, command lines and keywords.

/// A variant is `Name = "name"`, with any other names after `|`.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident {
        $($(#[$about:meta])* $variant:ident = $name:literal $(| $alias:literal)*,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "request", derive(serde::Serialize))]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$about])* #[cfg_attr(feature = "request", serde(rename = $name))] $variant,)*
        }

        impl $type {
            /// Every one that this version knows.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name on the command line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        #[cfg(feature = "request")]
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(given: D) -> ::std::result::Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(given)?.parse().map_err(serde::de::Error::custom)
            }
        }

        /// Reads its name, or another that it goes by, in either letter case and with `-` for `_`.
        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(word: &str) -> $crate::Result<Self> {
                let plain = |name: &str| name.trim().to_ascii_lowercase().replace('-', "_");
                $(if [$name $(, $alias)*].map(plain).contains(&plain(word)) {
                    return Ok(Self::$variant);
                })*
                let problem = format!("expected one of {}", [$($name),*].join(", "));
                Err($crate::Error::Invalid { place: format!("{word:?}"), problem })
            }
        }
    };
}

pub(crate) use named;
