"""This module writes the input of pw.x, and that of the program which follows its SCF."""

from collections.abc import Mapping, Sequence

import numpy as np
from ase.units import Bohr, Ry

from matlore.engines.contract import Array, Calculation
from matlore.engines.electrons import DIPOLE_STEP, band_count, bands_to_show, format_row, free_axes, kpoint_rows
from matlore.engines.empty_spin import moment_to_hold
from matlore.engines.parameters import Parameter
from matlore.engines.qe.level import hubbard_terms, with_labelled_orbitals
from matlore.engines.qe.namelists import as_fortran
from matlore.engines.qe.species import Species, labels_of, species_of
from matlore.engines.restarts import may_hand_on_density
from matlore.engines.upf import Library, Pseudopotential
from matlore.records import Parameters

INPUT = "pw.in"
XML = "pwscf.save/data-file-schema.xml"
SCF_XML = "scf.xml"  # A copy of the SCF's XML, which a second run of pw.x would overwrite.
POTENTIAL = "potential.cube"
DYNAMICAL_MATRIX = "gamma.dyn"
# Up to 1 a starting magnetization is a share of the valence in every version. From 1 on, newer ones take a moment.
MOST_POLARISED = 0.9
ENERGY_THRESHOLD_RY = 2e-7  # The SCF's threshold where only the energy is wanted.

Namelists = dict[str, Parameters]

DIPOLE_CORRECTION: Namelists = {
    "control": {"tefield": ".true.", "dipfield": ".true."},
    "system": {"edir": 3, "emaxpos": 1 - DIPOLE_STEP / 2, "eopreg": DIPOLE_STEP, "eamp": 0},
}


def _holds_atoms(calculation: Calculation) -> bool:
    """Tell whether it is a relaxation in which some atom may not move along some axis."""
    return not free_axes(calculation, np.eye(3), "pw.x").all()


def _is_asked_for_more(calculation: Calculation) -> bool:
    return calculation.kpoints is not None or calculation.wants_potential or bool(calculation.response)


def _defers_dipole(calculation: Calculation) -> bool:
    """Tell whether the dipole correction waits until the atoms have relaxed.

    With the correction, pw.x uses no symmetry, and a close-packed slab has over three times the k-points. Where nothing
    moves, the closing SCF would cost as much as it saves.
    """
    may_defer = calculation.is_energy_enough and calculation.is_symmetric and not _is_asked_for_more(calculation)
    return calculation.has_dipole and bool(calculation.force_limit) and may_defer


def has_closing_scf(calculation: Calculation) -> bool:
    """Tell whether the results are those of one more SCF, from the positions and the density of the first step."""
    return _holds_atoms(calculation) or _defers_dipole(calculation)


def _has_second_step(calculation: Calculation) -> bool:
    return _is_asked_for_more(calculation) or has_closing_scf(calculation)


def solver_for_geometry(calculation: Calculation, parameters: Mapping[str, Parameter]) -> Parameters:
    """Return the SCF's keywords that suit a slab or a lone atom, where the calculation has only the usual ones."""
    settings = calculation.settings
    keywords: Parameters = {}
    # conv_thr starts that tight for the stress and for small forces. A lone atom has no force, and pw.x tightens the
    # threshold a hundredfold by itself as a slab comes to rest.
    needs_only_energy = calculation.is_energy_enough and (len(calculation.atoms) == 1 or calculation.is_slab)
    if needs_only_energy and settings["conv_thr"] == parameters["conv_thr"].start:
        keywords["conv_thr"] = ENERGY_THRESHOLD_RY
    if calculation.is_slab and "mixing_mode" not in settings:
        # It screens the slab and not the vacuum, which saves a third of the steps.
        keywords["mixing_mode"] = "local-TF"
    return keywords


def _namelists_of_settings(
    calculation: Calculation, parameters: Mapping[str, Parameter], electrons: float
) -> Namelists:
    """Return the namelists of a plain SCF with the calculation's settings."""
    settings = calculation.settings
    control: Parameters = {"calculation": "'scf'", "tprnfor": ".true.", "tstress": ".true."}
    control |= {"pseudo_dir": "'./'", "outdir": "'./'", "disk_io": "'minimal'"}
    system: Parameters = {"ibrav": 0, "nat": len(calculation.atoms)}
    system["ecutrho"] = round(float(settings["dual"]) * float(settings["ecutwfc"]), 2)
    has_moved_electrons = "tot_charge" in settings or "tot_magnetization" in settings
    if settings["occupations"] != "fixed" and not has_moved_electrons:
        system["nbnd"] = band_count(calculation, electrons)
    namelists = {"control": control, "system": system, "electrons": {}, "ions": {}}
    for name, value in sorted(settings.items()):
        if section := parameters[name].section:
            namelists[section][name] = as_fortran(name, parameters[name].type, value)
    for name, value in solver_for_geometry(calculation, parameters).items():
        namelists["electrons"][name] = as_fortran(name, parameters[name].type, value)
    return namelists


def _add_what_is_asked(namelists: Namelists, calculation: Calculation, electrons: float) -> None:
    """Add the keywords for what the calculation asks beyond a plain SCF."""
    control = namelists["control"]
    system = namelists["system"]
    has_labels_for_fixed = any(species.is_fixed for species in species_of(calculation))
    if not calculation.is_symmetric or (_holds_atoms(calculation) and not has_labels_for_fixed):
        system["nosym"] = ".true."
    if calculation.is_energy_enough:
        control["tstress"] = ".false."
    if calculation.moment_bohr:
        system["tot_magnetization"] = moment_to_hold(calculation, electrons)
    if calculation.has_dipole and not _defers_dipole(calculation):
        control |= DIPOLE_CORRECTION["control"]
        system |= DIPOLE_CORRECTION["system"]
    if may_hand_on_density(calculation) and "startingpot" not in calculation.settings:
        control["disk_io"] = "'nowf'"
    if _has_second_step(calculation):
        control["disk_io"] = "'low'" if calculation.response else "'nowf'"
    if calculation.response == "insulator":  # ph.x gives charges only with fixed occupations.
        system["occupations"] = "'fixed'"
        for name in ("nbnd", "degauss", "smearing"):
            system.pop(name, None)
    if calculation.force_limit:
        control["calculation"] = "'relax'"
        control["forc_conv_thr"] = f"{calculation.force_limit * Bohr / Ry:.4e}"
    else:
        del control["nstep"]
        del namelists["ions"]


def _species_keywords(calculation: Calculation, files: Mapping[str, Pseudopotential]) -> Parameters:
    labels = labels_of(species_of(calculation))
    keywords: Parameters = {"ntyp": len(labels)}
    if calculation.settings["nspin"] == 2:
        for number, species in enumerate(labels, 1):
            share = species.moment_bohr / files[species.element].valence
            bounded = max(min(share, MOST_POLARISED), -MOST_POLARISED)
            keywords[f"starting_magnetization({number})"] = round(bounded, 4)
    return keywords


def _hubbard_card(settings: Parameters, labels: Mapping[Species, str]) -> list[str]:
    shells = [shell for shell in hubbard_terms(settings.get("hubbard_u", "")) if shell.u_ev]
    rows = []
    for shell in shells:
        for species, label in labels.items():
            if species.element == shell.element:
                rows.append(f"U {label}-{shell.name} {shell.u_ev:g}")
    if not rows:
        return []
    # SSSP's lanthanides also hold unbound orbitals. Made orthogonal to those, a U adds 18 GPa to EuO's pressure.
    is_on_4f = any("-4f " in row for row in rows)
    return ["HUBBARD atomic" if is_on_4f else "HUBBARD ortho-atomic", *rows]


def _structure_cards(calculation: Calculation, *, with_constraints: bool) -> list[str]:
    """Return the lines of every card but that of the k-points."""
    atoms = calculation.atoms
    species_of_atoms = species_of(calculation)
    labels = labels_of(species_of_atoms)
    lines = ["ATOMIC_SPECIES"]
    lines += [f"{label} {species.mass:.3f} {species.element}.upf" for species, label in labels.items()]
    lines.append("CELL_PARAMETERS angstrom")
    lines += map(format_row, atoms.cell)
    lines.append("ATOMIC_POSITIONS angstrom")
    flags = free_axes(calculation, np.eye(3), "pw.x")
    for species, position, is_free in zip(species_of_atoms, atoms.positions, flags, strict=True):
        line = f"{labels[species]} {format_row(position)}"
        if with_constraints and not is_free.all():
            line += " {:d} {:d} {:d}".format(*is_free.tolist())
        lines.append(line)
    return lines + _hubbard_card(calculation.settings, labels)


def _mesh_card(calculation: Calculation) -> list[str]:
    mesh = calculation.mesh or (1, 1, 1)
    is_isolated = calculation.is_energy_enough or not calculation.is_symmetric
    if is_isolated and max(mesh) == 1 and not _has_second_step(calculation):
        return ["K_POINTS gamma"]  # The orbitals are then real, at half the cost.
    return ["K_POINTS automatic", "{} {} {} 0 0 0".format(*mesh)]


def _input_text(namelists: Namelists, cards: Sequence[str] = ()) -> str:
    lines = []
    for section, keywords in namelists.items():
        lines.append(f"&{section.upper()}")
        lines += [f"  {name} = {value}" for name, value in keywords.items()]
        lines.append("/")
    return "\n".join([*lines, *cards]) + "\n"


def _changed(namelists: Namelists, **changes: Parameters) -> Namelists:
    return {section: keywords | changes.get(section, {}) for section, keywords in namelists.items()}


def _closing_scf_input(calculation: Calculation, namelists: Namelists) -> str:
    """Write one more SCF, which reads the relaxed positions. It has no constraints, as pw.x zeroes the held forces."""
    if calculation.has_dipole:
        namelists = _changed(namelists, **DIPOLE_CORRECTION)
    restart = _changed(
        namelists,
        control={"calculation": "'scf'", "restart_mode": "'restart'"},
        electrons={"startingpot": "'file'", "startingwfc": "'atomic+random'"},
    )
    return _input_text(restart, _structure_cards(calculation, with_constraints=False) + _mesh_card(calculation))


def _bands_input(calculation: Calculation, kpoints: Array, namelists: Namelists, electrons: float) -> str:
    bands_of_scf = int(namelists["system"].get("nbnd", 0))
    system: Parameters = {"nbnd": max(bands_of_scf, bands_to_show(calculation, electrons))}
    if "tetrahedra" in str(calculation.settings["occupations"]):  # They need a mesh. No level depends on them.
        system["occupations"] = "'smearing'"
    control: Parameters = {"calculation": "'bands'", "tprnfor": ".false.", "tstress": ".false."}
    changed = _changed(namelists, control=control, system=system, electrons={"diago_thr_init": 1e-7})
    cards = _structure_cards(calculation, with_constraints=False)
    return _input_text(changed, [*cards, "K_POINTS crystal", str(len(kpoints)), *kpoint_rows(kpoints)])


def _second_step(calculation: Calculation, namelists: Namelists, electrons: float) -> dict[str, str]:
    """Return the input of the program that runs after the SCF, if one does. The file's name tells which."""
    if has_closing_scf(calculation):
        return {"after.pw.in": _closing_scf_input(calculation, namelists)}
    if calculation.kpoints is not None:
        return {"after.pw.in": _bands_input(calculation, calculation.kpoints, namelists, electrons)}
    if calculation.wants_potential:
        # This is the electrostatic potential, in three dimensions, as a cube file.
        plot: Parameters = {"iflag": 3, "output_format": 6, "fileout": f"'{POTENTIAL}'"}
        return {"after.pp.in": _input_text({"inputpp": {"outdir": "'./'", "plot_num": 11}, "plot": plot})}
    if calculation.response:
        keywords: Parameters = {"outdir": "'./'", "tr2_ph": 1e-15, "fildyn": f"'{DYNAMICAL_MATRIX}'"}
        keywords["epsil"] = ".true." if calculation.response == "insulator" else ".false."
        return {"after.ph.in": "Phonons\n" + _input_text({"inputph": keywords}, ["0 0 0"])}
    return {}


def input_files(calculation: Calculation, parameters: Mapping[str, Parameter], library: Library) -> dict[str, str]:
    """Return each file's text by its name. The pseudopotentials are among them, so a job can be rerun anywhere."""
    symbols = list(calculation.atoms.symbols)
    pseudopotentials = library.of(symbols)
    electrons = library.electrons(symbols)
    namelists = _namelists_of_settings(calculation, parameters, electrons)
    _add_what_is_asked(namelists, calculation, electrons)
    namelists["system"] |= _species_keywords(calculation, pseudopotentials)
    files = {}
    has_hubbard_u = "hubbard_u" in calculation.settings
    for element, file in pseudopotentials.items():
        files[f"{element}.upf"] = with_labelled_orbitals(element, file.text) if has_hubbard_u else file.text
    cards = _structure_cards(calculation, with_constraints=True) + _mesh_card(calculation)
    files[INPUT] = _input_text(namelists, cards)
    return files | _second_step(calculation, namelists, electrons)
