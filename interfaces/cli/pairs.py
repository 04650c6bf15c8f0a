"""This module tabulates recipes against engines for `run --help`, which has no time to import either."""

PAIRS = """\
recipe         emt  ase  lammps  ml   qe   abacus  vasp
energy         yes  yes  yes     yes  yes  yes     ?
eos            yes  yes  yes     yes  yes  yes     ?
relax          yes  yes  yes     yes  yes  yes     ?
converge       -    -    -       -    yes  yes     ?
cutoffs        -    -    -       -    yes  yes     ?
atom           yes  ?    yes     yes  yes  ?       ?
cohesive       yes  yes  yes     yes  yes  yes     ?
elastic        yes  yes  yes     yes  yes  yes     ?
vacancy        yes  yes  yes     yes  yes  yes     ?
surface        yes  yes  yes     yes  ?    yes     ?
bands          -    -    -       -    yes  yes     ?
dos            -    -    -       -    yes  yes     ?
phonons        yes  yes  yes     yes  yes  yes     ?
work-function  -    -    -       -    yes  ?       ?
magnetism      -    -    -       -    yes  ?       ?
expansion      yes  yes  yes     ?    -    -       -
formation      yes  ?    ?       yes  yes  ?       ?
voltage        yes  ?    ?       yes  yes  ?       ?
defect         yes  ?    yes     yes  ?    ?       ?
barrier        yes  ?    yes     ?    ?    ?       ?
adsorption     yes  yes  ?       yes  yes  ?       ?
diffusion      yes  ?    yes     ?    -    -       -"""
LEGEND = "yes: has been run on the real engine.  ?: offered, but never run.  -: cannot work, and is refused."
