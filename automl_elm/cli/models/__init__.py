"""`automl-elm models`"""

import click

from automl_elm.cli.models.champion import compare, promote, rollback
from automl_elm.cli.models.versions import export, list_versions, show, sync


@click.group("models", commands=[list_versions, show, compare, promote, rollback, export, sync])
def command() -> None:
    """List, compare, promote, roll back and export registered models.

    VERSION is a number, an alias or `latest`. NAME@ALIAS, NAME/3 and models:/ addresses
    work in place of NAME VERSION.

    \b
    Examples:
      automl-elm models compare sales-total last-week.csv
      automl-elm models promote sales-total --data last-week.csv
      automl-elm models rollback sales-total
    """
