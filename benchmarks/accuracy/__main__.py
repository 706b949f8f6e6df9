"""Test loss of automl-elm beside FLAML, AutoGluon and LightGBM: `python -m benchmarks.accuracy`."""

import click

from benchmarks.accuracy import report, runs
from benchmarks.accuracy.tables import SUITES
from benchmarks.measure import RESULTS, save, saved


@click.command()
@click.option("--suite", type=click.Choice(list(SUITES)), default="main")
@click.option("--table", "tables", multiple=True, help="Only this table of the suite.")
@click.option("--contender", "contenders", multiple=True, default=list(report.CONTENDERS))
@click.option("--again", is_flag=True, help="Repeat runs that already have a result.")
def main(suite, tables, contenders, again):
    """Make the runs that have no result yet, then print the table and draw the plot."""
    name = f"accuracy-{suite}"
    results = saved(name)
    runs.prepare(tables or SUITES[suite])
    for table in tables or SUITES[suite]:
        for contender in contenders:
            if again or contender not in results.get(table, {}):
                result = results.setdefault(table, {})[contender] = runs.run(contender, table)
                click.echo(f"{table} {contender} {result}", err=True)
                save(name, results, show=False)
    click.echo(report.table(results))
    if not tables:
        report.plot(results, RESULTS / f"{name}.svg")


if __name__ == "__main__":
    main()
