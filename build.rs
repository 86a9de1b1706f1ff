use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::WalkDir;

const WEB: &str = "src/console/web";

fn main() {
    println!("cargo::rerun-if-changed=proto");
    println!("cargo::rerun-if-changed={WEB}");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    if let Err(error) = tavernd_gateway_codegen::generate(
        Path::new("proto"),
        &out,
        ["tavernd", env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_LICENSE")],
    ) {
        eprintln!("{error}");
        std::process::exit(1);
    }
    fs::write(out.join("console_assets.rs"), console_assets()).expect("OUT_DIR is writable");
}

/// The modules, styles and icons of the console, as Rust: a slice of names with their embedded text.
fn console_assets() -> String {
    let mut rows = String::new();
    for entry in WalkDir::new(WEB).sort_by_file_name() {
        let path = entry.expect("the console's files are readable").into_path();
        let name = path.strip_prefix(WEB).expect("the walk stays inside").to_string_lossy().replace('\\', "/");
        if [".js", ".css", ".svg"].iter().any(|kind| name.ends_with(kind)) {
            rows += &format!(r#"("{name}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/{WEB}/{name}"))),"#);
        }
    }
    format!("&[{rows}]")
}
