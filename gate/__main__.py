from gate.cli import main

main(prog_name="toolcall-gate")
