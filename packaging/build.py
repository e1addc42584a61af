#!/usr/bin/env python3
"""Builds the release files: for each target a wheel, an archive with its checksum, and an npm package.

maturin compiles each target once, and the other files hold the program from its wheel. See docs/publishing.md.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]
VERSION: str = CRATE["version"]


@dataclass(frozen=True)
class Platform:
    """A system and a processor, as Node names them."""

    os: str
    cpu: str

    @property
    def package(self) -> str:
        """npm refuses an unscoped name that ends in a platform as spam."""
        return f"@backlock/{self.os}-{self.cpu}"

    @property
    def program(self) -> str:
        return "backlock.exe" if self.os == "win32" else "backlock"


TARGETS = {
    "x86_64-unknown-linux-gnu": Platform("linux", "x64"),
    "aarch64-unknown-linux-gnu": Platform("linux", "arm64"),
    "x86_64-apple-darwin": Platform("darwin", "x64"),
    "aarch64-apple-darwin": Platform("darwin", "arm64"),
    "x86_64-pc-windows-msvc": Platform("win32", "x64"),
    "aarch64-pc-windows-msvc": Platform("win32", "arm64"),
}


def run(program: str, *arguments: str | Path, folder: Path = ROOT, variables: dict[str, str] | None = None) -> str:
    """Runs a program, and returns its standard output."""
    found = shutil.which(program) or sys.exit(f"{program} is missing. docs/publishing.md lists what a build needs.")
    environment = {**(variables or {}), **os.environ}
    done = subprocess.run([found, *arguments], cwd=folder, env=environment, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit(f"{program} failed with status {done.returncode}.")
    return done.stdout.decode()


def build_wheel(target: str | None, profile: str, folder: Path) -> Path:
    """With no target, the build is cargo's usual one for this machine."""
    options = ["--locked", "--profile", profile, "--out", str(folder)]
    if target:
        options += ["--target", target]
    if target and TARGETS[target].os == "linux":
        # zig links against glibc 2.17, whatever this machine has.
        options += ["--zig", "--compatibility", "manylinux2014"]
    # Windows does not come with Visual C++'s runtime.
    static_runtime = {
        f"CARGO_TARGET_{name.upper().replace('-', '_')}_RUSTFLAGS": "-Ctarget-feature=+crt-static"
        for name, platform in TARGETS.items()
        if platform.os == "win32"
    }
    run("maturin", "build", *options, variables=static_runtime)
    return next(folder.glob("*.whl"))


def extract_program(wheel: Path, platform: Platform, folder: Path) -> Path:
    program = folder / platform.program
    with zipfile.ZipFile(wheel) as contents:
        name = next(name for name in contents.namelist() if name.endswith(f".data/scripts/{platform.program}"))
        program.write_bytes(contents.read(name))
    program.chmod(0o755)
    return program


def new_package(folder: Path, files: dict[str, Path]) -> Path:
    """A folder with these files, the README and the licence."""
    for name, source in {**files, "README.md": ROOT / "README.md", "LICENSE": ROOT / "LICENSE"}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / name)
    return folder


def write_archive(target: str, program: Path, scratch: Path, out: Path) -> None:
    name = f"backlock-{VERSION}-{target}"
    new_package(scratch / name, {program.name: program})
    kind = "zip" if TARGETS[target].os == "win32" else "gztar"
    archive = Path(shutil.make_archive(str(out / name), kind, root_dir=scratch, base_dir=name))
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    Path(f"{archive}.sha256").write_bytes(f"{digest}  {archive.name}\n".encode())


def write_npm_package(name: str, command: str, source: Path, fields: dict[str, object], out: Path) -> None:
    shared = {
        key: CRATE[key] for key in ("version", "description", "license", "keywords", "repository") if key in CRATE
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = new_package(Path(scratch), {command: source})
        manifest = {"name": name, **shared, "bin": {"backlock": command}, **fields}
        # A scoped package is private by default.
        manifest["publishConfig"] = {"access": "public"}
        (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        run("npm", "pack", "--loglevel=error", "--no-update-notifier", "--pack-destination", out, folder=folder)


def build(target: str | None, profile: str, out: Path) -> None:
    name = target or run("rustc", "--print", "host-tuple").strip()
    platform = TARGETS.get(name) or sys.exit(f"There are no release files for {name}. Name a target; see --help.")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        wheel = build_wheel(target, profile, scratch)
        shutil.copy(wheel, out)
        program = extract_program(wheel, platform, scratch)
        write_archive(name, program, scratch, out)
        # Yarn would leave the program inside a zip file.
        fields: dict[str, object] = {"os": [platform.os], "cpu": [platform.cpu], "preferUnplugged": True}
        if platform.os == "linux":
            fields["libc"] = ["glibc"]
        write_npm_package(platform.package, f"bin/{platform.program}", program, fields, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--target", action="append", choices=TARGETS, help="may be repeated; by default, this machine as it is"
    )
    parser.add_argument("--profile", default="release", help="cargo's profile; dev is quicker to build")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="where the files go; by default dist")
    options = parser.parse_args()
    out: Path = options.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    for target in options.target or [None]:
        build(target, options.profile, out)
    # npm installs only the one of these that fits.
    platforms = {platform.package: VERSION for platform in TARGETS.values()}
    launcher = ROOT / "packaging" / "launcher.cjs"
    write_npm_package("backlock", "bin/backlock.cjs", launcher, {"optionalDependencies": platforms}, out)
    print(*sorted(out.glob(f"backlock-*{VERSION}*")), sep="\n")


if __name__ == "__main__":
    main()
