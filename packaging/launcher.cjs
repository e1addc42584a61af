#!/usr/bin/env node
// The `backlock` command of the npm package. It starts the native program in this platform's package.
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

function findProgram() {
  const name = `@backlock/${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/bin/backlock${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    console.error(`backlock: the package ${name} is not installed.`);
    console.error(
      "hint: Install backlock again without --omit=optional. If there is no such package, build from source.",
    );
    process.exit(2);
  }
}

/**
 * Points the link that npm made for this command at the program, so that agents' hooks never wait for Node.
 * @param {string} program
 */
function stepAside(program) {
  const link = process.argv[1] ?? __filename;
  const next = `${link}.${process.pid}`;
  try {
    if (fs.lstatSync(link).isSymbolicLink() && fs.realpathSync(link) === __filename) {
      fs.symlinkSync(path.relative(fs.realpathSync(path.dirname(link)), program), next);
      fs.renameSync(next, link);
    }
  } catch {
    // The folder is read-only, and the launcher stays.
  }
}

const program = findProgram();
stepAside(program);
const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  // Windows tells every program of a console by itself, and there `kill` would leave no time to release a lock.
  process.on(signal, () => process.platform === "win32" || child.kill(signal));
}
child.on("error", (error) => {
  console.error(`backlock: cannot run ${program}: ${error.message}`);
  process.exit(126);
});
child.on("exit", (code, signal) => process.exit(signal ? 128 + os.constants.signals[signal] : code));
