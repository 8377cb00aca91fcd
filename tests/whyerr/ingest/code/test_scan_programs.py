"""Real programs fail, and what they print finds the line, marked FAILS and a number."""

import os
import re
import shutil
import subprocess
import sys

import pytest

import whyerr
from tests.support import ROOT

PATH = os.pathsep.join([str(ROOT / ".tools/go/bin"), os.environ["PATH"]])
GO = r"""package main

import ("errors"; "fmt"; "log"; "os")

var ErrSealed = errors.New("the vault is sealed until morning") // FAILS 1

func open(shelf string) error {
	return fmt.Errorf("shelf %q holds only %d crates", shelf, 3) // FAILS 2
}

func main() {
	switch os.Args[1] {
	case "1": log.Fatal(ErrSealed)
	case "2": log.Fatal(open("north"))
	case "3": panic(fmt.Sprintf("forklift %v has no driver", os.Args[1])) // FAILS 3
	}
}
"""
RUST = r"""use std::fmt;

#[derive(Debug)]
struct Sealed(u32);
impl std::error::Error for Sealed {}
impl fmt::Display for Sealed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the vault is sealed until {} o'clock", self.0) // FAILS 1
    }
}

fn main() {
    let case = std::env::args().nth(1).unwrap();
    if case == "1" {
        eprintln!("Error: {}", Sealed(9));
        std::process::exit(1);
    }
    assert!(case != "2", "shelf {case:?} holds only \
        {} crates", 3); // FAILS 2, a line up
    "many".parse::<u32>()
        .expect("the forklift count must be a number"); // FAILS 3
}
"""
JAVASCRIPT = r"""class SealedError extends Error {
  constructor(hour) { super(`the vault is sealed until ${hour} o'clock`) } // FAILS 1
}
const HINT = 'order more'
function open(shelf) {
  throw new RangeError('shelf "' + shelf + `" holds only {3} crates: ${HINT}`) // FAILS 2
}
if (process.argv[2] === '1') throw new SealedError(9)
if (process.argv[2] === '2') open('north')
Promise.reject(new Error(`forklift ${process.argv[2]} has no driver`)) // FAILS 3
"""
JAVA = r"""package com.acme;

public class Depot {
    static void open(String shelf) {
        throw new IllegalStateException(String.format("shelf %s holds only %d crates", shelf, 3)); // FAILS 1
    }

    public static void main(String[] args) {
        if (args[0].equals("1")) open("north");
        java.util.Objects.requireNonNull(null, "forklift " + args[0] + " has no driver"); // FAILS 2
    }
}
"""
C = r"""#include <assert.h>
#include <stdio.h>

int main(int count, char **args) {
    if (args[1][0] == '1') {
        fprintf(stderr, "shelf %s holds only %zu crates\n", "north", sizeof(int)); // FAILS 1
        return 1;
    }
    int forklifts = 0, drivers = 1;
    assert(forklifts >= drivers); // FAILS 2
}
"""
CPP = r"""#include <iostream>
#include <stdexcept>

int main(int count, char **args) {
    std::string name = args[1];
    if (name == "1") throw std::runtime_error("forklift " + name + " has no driver"); // FAILS 1
    std::cerr << "shelf " << name << " holds only " << 3 << " crates" << std::endl; // FAILS 2
    return 1;
}
"""
PYTHON = r"""class InsufficientFunds(Exception):
    def __init__(self, account, cents):
        super().__init__(f"account {account} is short by {cents} cents")

raise InsufficientFunds("acc-9", 500)  # FAILS 1
"""
NO_MESSAGE = r"""class TenantSuspended(Exception):
    "The tenant hasn't paid."

def check():
    raise TenantSuspended()  # FAILS 1

check()
"""
# The source, the command that builds it, and the one that runs it.
PROGRAMS = {
    "depot.go": (GO, "go build -o depot depot.go", "./depot"),
    "depot.rs": (RUST, "rustc depot.rs", "./depot"),
    "depot.js": (JAVASCRIPT, "", "node depot.js"),
    "com/acme/Depot.java": (JAVA, "javac com/acme/Depot.java", "java com.acme.Depot"),
    "depot.c": (C, "cc -o depot depot.c", "./depot"),
    "depot.cpp": (CPP, "c++ -o depot depot.cpp", "./depot"),
    "depot.py": (PYTHON, "", f"{sys.executable} depot.py"),
    "silent.py": (NO_MESSAGE, "", f"{sys.executable} silent.py"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_real_failure_finds_its_line(tmp_path, name):
    source, build, run = PROGRAMS[name]
    if not shutil.which(tool := (build or run).split()[0], path=PATH):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")
    (folder := tmp_path / "depot").mkdir()
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(source)
    options = {"cwd": folder, "env": os.environ | {"PATH": PATH}, "capture_output": True}
    if build:
        subprocess.run(build.split(), check=True, **options)
    expected, found = {}, {}
    with whyerr.open(tmp_path / "index") as library:
        library.scan(folder, embed=False)
        for mark in re.finditer(r"FAILS (\d)(, a line up)?", source):
            line = source.count("\n", 0, mark.start()) + (not mark[2])
            paste = subprocess.run([*run.split(), mark[1]], text=True, **options).stderr
            answer = library.ask(paste)
            records = [library.record(match.id) for match in answer.matches[:1]]
            expected[paste] = ("answered", [(name, line)])
            found[paste] = (answer.verdict, [(r.file_path, r.line_number) for r in records])
    assert found == expected
