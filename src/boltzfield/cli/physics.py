"""Commands for the theory, simulations and figures."""

import typer

commands = typer.Typer()
