"""`gazesdk doctor`."""

import msgspec
import typer

from gazesdk.cli import options
from gazesdk.cli.demo import DRIVE


def command(as_json: options.AsJson = False) -> None:
    """Report the board, back ends and cameras, with a cure for what is missing, and run a self-test."""
    from gazesdk.device.diagnosis import diagnose

    findings = []
    for finding in diagnose(DRIVE):
        findings.append(finding)
        if not as_json:  # at once, since the GPU's test may take minutes to build its plans
            cure = f"\n{'':19}Cure: {finding.cure}" if finding.cure else ""
            print(f"{finding.status:<8}{finding.topic:<11}{finding.detail}{cure}", flush=True)
    if as_json:
        print(msgspec.json.encode(findings).decode())
    if any(finding.status == "failed" for finding in findings):
        raise typer.Exit(1)
