"""C projects: CMake with Make and with Ninja, plain make, and a check that goes to the project."""

from __future__ import annotations

from dataclasses import replace

from lib.projects.project import NAME, NUMBER, TOP, Project

_TEST = """\
#include <stdio.h>

int answer(void);

int main(void) {
    printf("answer=%d\\n", answer());
    return answer() % 2;
}
"""
_SOURCES = {
    ".gitignore": "/build\n",
    "answer.c": f"int answer(void) {{ return {NUMBER}; }}\n",
    "test.c": _TEST,
}
_CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(app C)
enable_testing()
add_executable(is_even test.c answer.c)
add_test(NAME is_even COMMAND is_even)
"""
# The compiler's dependency files then hold the project's path.
_MAKEFILE = """\
test: build/is_even
\tbuild/is_even
build/is_even: build/test.o build/answer.o
\t$(CC) -o $@ $^
build/%.o: $(CURDIR)/%.c
\tmkdir -p build
\t$(CC) -MMD -c -o $@ $<
-include build/*.d
"""
_MAKE = Project("make", {**_SOURCES, "Makefile": _MAKEFILE}, "make test", output=("build",))

PROJECTS = (
    *(
        Project(
            f"CMake, {generator}",
            {**_SOURCES, "CMakeLists.txt": _CMAKE_LISTS},
            check="cmake --build build && ctest --test-dir build --verbose",
            setup=f"cmake -B build -G '{generator}'",
            output=("build",),
        )
        for generator in ("Unix Makefiles", "Ninja")
    ),
    _MAKE,
    replace(
        _MAKE, name="cd to the project", check=f"cd {TOP}/{NAME} && make test", is_refused=True
    ),
)
