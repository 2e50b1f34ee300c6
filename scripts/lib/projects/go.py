"""A Go module, with another in a sibling folder. Go caches builds and test results in the home."""

from __future__ import annotations

from lib.projects.project import NUMBER, Project

_MODULE = """\
module app

go 1.22

require parity v0.0.0

replace parity => ../parity
"""
_PARITY = "package parity\n\nfunc IsEven(n int) bool { return n%2 == 0 }\n"
_TEST = """\
package app

import (
	"parity"
	"testing"
)

func TestIsEven(t *testing.T) {
	t.Logf("answer=%d", Answer)
	if !parity.IsEven(Answer) {
		t.Fail()
	}
}
"""

PROJECTS = (
    Project(
        "Go, sibling module",
        {
            "go.mod": _MODULE,
            "answer.go": f"package app\n\nconst Answer = {NUMBER}\n",
            "answer_test.go": _TEST,
            "../parity/go.mod": "module parity\n\ngo 1.22\n",
            "../parity/parity.go": _PARITY,
        },
        check="go test -v ./...",
    ),
)
