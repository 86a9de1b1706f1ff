//! The requests of editors.

pub mod books;
pub mod cards;
pub mod personas;
pub mod presets;
pub mod scripts;
pub mod trials;
