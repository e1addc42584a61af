<#
.SYNOPSIS
Puts backlock in a folder, from a release archive or by building this checkout, and sets up a clone.
install.sh is the same for sh.

.PARAMETER Repository
The clone to run `backlock install` in.

.PARAMETER Archive
A release archive or its URL, with its .sha256 file beside it; by default this checkout is built.

.PARAMETER BinDir
Where the program goes; by default cargo's bin folder if there is one, or else ~/.local/bin.

.PARAMETER Options
Options for `backlock install`, such as --shared-ref or --agents.

.EXAMPLE
./install.ps1 -BinDir ~/bin ../shop --shared-ref
#>
[CmdletBinding(PositionalBinding = $false)]
param(
    [Parameter(Position = 0)] [string] $Repository,
    [ValidateNotNullOrEmpty()] [string] $Archive,
    [string] $BinDir,
    [Parameter(ValueFromRemainingArguments)] [string[]] $Options = @()
)
$ErrorActionPreference = 'Stop'

function Stop-Install([string] $Message) {
    [Console]::Error.WriteLine("install.ps1: $Message")
    exit 2
}

function Get-FullPath([string] $Path) {
    $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path)
}

# Runs a program in a folder, and ends the script with its status if it fails.
function Invoke-In([string] $Folder, [string] $Program, [string[]] $Arguments) {
    Push-Location -LiteralPath $Folder
    # Windows PowerShell takes a line on a redirected standard error for a failure, and cargo reports progress there.
    $ErrorActionPreference = 'Continue'
    try { & $Program @Arguments } finally { Pop-Location }
    if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }
}

function Copy-Source([string] $Source, [string] $Copy, [string] $Advice) {
    # Drawing the progress makes Windows PowerShell's downloads many times slower.
    $ProgressPreference = 'SilentlyContinue'
    try {
        if ($Source -match '://') {
            [IO.File]::WriteAllBytes($Copy, (Invoke-WebRequest -UseBasicParsing $Source).RawContentStream.ToArray())
        }
        else { [IO.File]::Copy((Get-FullPath $Source), $Copy) }
    }
    catch { Stop-Install "cannot read $Source$Advice" }
}

# Returns the path of the archive's program.
function Expand-Release([string] $Folder) {
    $copy, $sum, $unpacked = 'archive', 'sum', 'unpacked' | ForEach-Object { Join-Path $Folder $_ }
    Copy-Source $Archive $copy '.'
    Copy-Source "$Archive.sha256" $sum ', which must be beside the archive.'
    if ((Get-FileHash -Algorithm SHA256 -LiteralPath $copy).Hash -ne [IO.File]::ReadAllText($sum).Split(' ')[0].Trim()) {
        Stop-Install "$Archive does not match its checksum, so nothing was installed. Download both again."
    }
    try {
        [IO.Directory]::CreateDirectory($unpacked) | Out-Null
        if ($Archive -like '*.zip') {
            Add-Type -AssemblyName System.IO.Compression.FileSystem
            [IO.Compression.ZipFile]::ExtractToDirectory($copy, $unpacked)
        }
        else { tar -xzof $copy -C $unpacked }
        $found = [IO.Directory]::GetFiles($unpacked, $name, 'AllDirectories')[0]
        & $found --version | Out-Null
        if ($LASTEXITCODE -ne 0) { throw }
        $found
    }
    catch { Stop-Install "$Archive has no backlock that runs here. Take the one for this system, or build from source." }
}

# Windows lets a running program be renamed, but not replaced or removed. A later run clears it away.
function Move-Program([string] $New) {
    $aside = Join-Path $BinDir ".backlock-old-$([Guid]::NewGuid())"
    try {
        if ([IO.File]::Exists($program)) { [IO.File]::Move($program, $aside) }
        try { [IO.File]::Move($New, $program) } catch { [IO.File]::Move($aside, $program); throw }
    }
    catch { Stop-Install "cannot replace ${program}: $($_.Exception.Message)" }
    foreach ($old in [IO.Directory]::GetFiles($BinDir, '.backlock-old-*')) {
        Remove-Item -Force -LiteralPath $old -ErrorAction Ignore
    }
}

if (-not (Get-Command git -ErrorAction Ignore)) {
    Stop-Install 'git is missing. Install git 2.39 or later, then run this again.'
}
if (-not $Archive -and -not (Test-Path -LiteralPath (Join-Path $PSScriptRoot 'Cargo.toml'))) {
    Stop-Install 'this is not a checkout of backlock. Name a release with -Archive.'
}
if (-not $Archive -and -not (Get-Command cargo -ErrorAction Ignore)) {
    Stop-Install 'cargo is missing. Install Rust from https://rustup.rs and open a new terminal, or name a release with -Archive.'
}
if ($Repository) {
    $Repository = Get-FullPath $Repository
    git -C $Repository rev-parse --git-dir | Out-Null
    if ($LASTEXITCODE -ne 0) { Stop-Install "$Repository is not a git repository." }
}

if (-not $BinDir) {
    $cargoHome = if ($env:CARGO_HOME) { $env:CARGO_HOME } else { Join-Path $HOME '.cargo' }
    $BinDir = Join-Path $cargoHome 'bin'
    if (-not (Test-Path -LiteralPath $BinDir)) { $BinDir = Join-Path $HOME '.local/bin' }
}
$BinDir = (Get-FullPath $BinDir).TrimEnd('\', '/')
$onWindows = $env:OS -eq 'Windows_NT'
$name = if ($onWindows) { 'backlock.exe' } else { 'backlock' }
$program = Join-Path $BinDir $name
$separator = [IO.Path]::PathSeparator

# Made beside its place and then renamed, so that a hook never finds half a program.
$stage = Join-Path $BinDir ".backlock-$PID"
try { [IO.Directory]::CreateDirectory($stage) | Out-Null }
catch { Stop-Install "cannot write to $BinDir. Choose another folder with -BinDir." }
$path = $env:PATH
try {
    if ($Archive) { Move-Program (Expand-Release $stage) }
    else {
        $built = Join-Path $stage 'bin'
        # This keeps cargo from advising a folder that is about to go.
        $env:PATH = "$built$separator$path"
        Invoke-In $PSScriptRoot cargo @('install', '--locked', '--path', '.', '--root', $stage)
        Move-Program (Join-Path $built $name)
    }
}
finally {
    $env:PATH = $path
    Remove-Item -Recurse -Force -LiteralPath $stage
}
Write-Output "Installed $program"

if ($Repository) {
    Invoke-In $Repository $program (@('install') + $Options)
}
else {
    Write-Output 'Next, run "backlock init" in a repository, or "backlock install" in a clone of one that uses it.'
}

if (($path.Split($separator) | ForEach-Object { $_.TrimEnd('\', '/') }) -notcontains $BinDir) {
    $quoted = $BinDir.Replace("'", "''")
    [Console]::Error.WriteLine(@"

$BinDir is not on PATH. The hooks do not need it there. To type "backlock" yourself,
add this line to the file that `$PROFILE names:
  `$env:PATH = '$quoted$separator' + `$env:PATH
"@)
}
