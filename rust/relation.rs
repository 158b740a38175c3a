//! How a first count stands against a second.

/// The discriminants are the codes of the Python side's `relation` Enum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Relation {
    Less,
    Same,
    More,
}

impl Relation {
    #[inline]
    pub fn between(first: i64, second: i64) -> Self {
        match first.cmp(&second) {
            std::cmp::Ordering::Less => Self::Less,
            std::cmp::Ordering::Equal => Self::Same,
            std::cmp::Ordering::Greater => Self::More,
        }
    }

    /// The relation of the second count against the first.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::More,
            Self::Same => Self::Same,
            Self::More => Self::Less,
        }
    }
}
