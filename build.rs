//! Starting the program is much of a hook's time. On Linux, one that is linked for a fixed address starts sooner, since
//! the loader has no pointers to adjust. `docs/performance.md` gives the gain and the price.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |part: &str| env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default();
    // A static build has its own way to link, which this option would contradict.
    if target("OS") == "linux" && target("ENV") == "gnu" && !target("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
