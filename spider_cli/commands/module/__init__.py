"""spider module"""

import click

from spider_cli.commands.module import catalogue, development, pack

module = click.Group(
    commands=[
        each
        for file in (development, pack, catalogue)
        for each in vars(file).values()
        if isinstance(each, click.Command)
    ],
    help="Make, publish and activate integration modules. PATH is a project folder or a wheel.",
)
