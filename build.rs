//! Starting the program is much of a hook's time, so on Linux it is linked to leave the loader less to do.
//! `docs/performance.md` gives the gain and the price.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |part: &str| env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default();
    // A static build has its own way to link, which these options would contradict.
    if target("OS") == "linux" && target("ENV") == "gnu" && !target("FEATURE").contains("crt-static") {
        // At a fixed address there are no pointers to adjust.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder inside there is one library fewer to load.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
