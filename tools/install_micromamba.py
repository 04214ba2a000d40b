"""Installs micromamba from conda-forge into a folder. `./dev` calls it, with py-rattler at hand."""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(prefix: Path) -> None:
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], ["micromamba 2.*"], virtual_packages=machine)
    await rattler.install(packages, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1])))
