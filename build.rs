use std::env;
use std::path::{Path, PathBuf};

fn main() {
    println!("cargo::rerun-if-changed=proto");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    if let Err(error) =
        tavernd_gateway_codegen::generate(Path::new("proto"), &out, "tavernd", env!("CARGO_PKG_VERSION"))
    {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
