//! Playing: the workspace, the playthroughs in it, and the operations that span them, the sessions and the library.

pub mod binding;
pub mod chrome;
pub mod detach;
pub mod document;
pub mod files;
pub mod focus;
pub mod operation;
pub mod workspace;

pub use chrome::Chrome;
pub use workspace::Workspace;
