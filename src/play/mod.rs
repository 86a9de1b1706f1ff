//! Playing: the workspace, the playthroughs in it, and the operations that span them, the sessions and the library.

pub mod binding;
pub mod chrome;
pub mod coordinates;
pub mod detach;
pub mod document;
pub mod files;
pub mod focus;
pub mod import_context;
pub mod operation;
pub mod playthrough;
pub mod relink;
pub mod sessions;
pub mod workspace;

pub use chrome::Chrome;
pub use workspace::Workspace;
