"""This part of the parser reads a job's numbers at full precision, from pw.x's XML and from what ph.x or pp.x wrote."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np
from ase.units import Bohr, GPa, Hartree

from matlore.engines.contract import Array, Bands, Calculation, Output, Response
from matlore.engines.electrons import DftResults, gap_ev, planar_average
from matlore.engines.empty_spin import fully_polarised
from matlore.engines.qe.write import DYNAMICAL_MATRIX, POTENTIAL, SCF_XML, XML, has_closing_scf
from matlore.job import read_output

# By the name in the XML. The free energy leaves its limit as the width to this power.
SMEARING_POWER = {"gaussian": 2, "fd": 2, "mv": 3, "mp": 4}


@dataclass(frozen=True)
class PwResults(DftResults):
    """The numbers that a job of pw.x left."""

    is_hybrid: bool  # A hybrid functional that was named by its numbers is known to be one only from the XML.


def _numbers(parent: Element, path: str) -> Array:
    """Return the numbers in every element at that path, in one row."""
    text = " ".join(element.text or "" for element in parent.iterfind(path))
    return np.array(text.split(), dtype=float)


def _by_spin(values: Array, kpoints: int, spins: int) -> Array:
    """Arrange a row of values from the XML by spin, k-point and band."""
    return values.reshape(kpoints, spins, -1).swapaxes(0, 1)


def _bands(band_structure: Element, spins: int) -> tuple[Bands, float]:
    """Return the bands, and the electrons in the highest one."""
    kpoints = band_structure.iterfind("ks_energies/k_point")
    weights = np.array([point.attrib["weight"] for point in kpoints], dtype=float)
    energies = _by_spin(_numbers(band_structure, "ks_energies/eigenvalues"), len(weights), spins)
    occupations = _by_spin(_numbers(band_structure, "ks_energies/occupations"), len(weights), spins)
    levels = [*_numbers(band_structure, "fermi_energy"), *_numbers(band_structure, "highestOccupiedLevel")]
    fermi = levels[0] if levels else energies[occupations > 0.5].max()
    electrons = _numbers(band_structure, "nelec")[0]
    bands = Bands(energies * Hartree, weights / weights.sum(), fermi * Hartree, electrons)
    return bands, float(occupations[..., -1].sum(axis=0) @ weights)


def _stress_gpa(section: Element, calculation: Calculation) -> Array:
    # pw.x has no stress with a dipole correction.
    is_left_out = calculation.has_dipole or calculation.is_energy_enough
    stress = np.zeros(9) if is_left_out else _numbers(section, "stress")
    return np.array(-stress.reshape(3, 3) * Hartree / Bohr**3 / GPa)


def _scf_results(xml: Element, calculation: Calculation) -> PwResults:
    (section,) = xml.iterfind("output")
    (band_structure,) = section.iterfind("band_structure")
    bands, electrons_in_top_band = _bands(band_structure, int(calculation.settings["nspin"]))
    power = SMEARING_POWER[band_structure.findtext("smearing", "fd").strip()]
    output = Output(
        energy_ev=_numbers(section, "total_energy/etot")[0] * Hartree,
        forces_ev_per_angstrom=_numbers(section, "forces").reshape(len(calculation.atoms), 3) * Hartree / Bohr,
        stress_gpa=_stress_gpa(section, calculation),
        smearing_power=power,
        moment_bohr=_numbers(section, "magnetization/total").sum(),
        absolute_moment_bohr=_numbers(section, "magnetization/absolute").sum(),
        bands=bands,
    )
    if calculation.force_limit:
        positions_bohr = _numbers(section, "atomic_structure/atomic_positions/atom").reshape(-1, 3)
        output = replace(output, positions=positions_bohr * Bohr)
    if calculation.settings["occupations"] == "fixed" or calculation.response == "insulator":
        electrons_in_top_band = 0
    else:
        entropy_term_ev = _numbers(section, "total_energy/demet").sum() * Hartree
        output = replace(output, unsmeared_energy_ev=output.energy_ev - entropy_term_ev / power, gap_ev=gap_ev(bands))
    output = fully_polarised(output, calculation)
    return PwResults(output, electrons_in_top_band, is_hybrid=section.find("dft/hybrid") is not None)


def _tensors_after(title: str, text: str, count: int) -> Array:
    """Return the first 3 × 3 tensors that follow a title in ph.x's file of the dynamical matrix."""
    words = re.findall(r"-?\d+\.\d+(?:E[-+]\d+)?", text.partition(title)[2])
    return np.array(words[: 9 * count], dtype=float).reshape(count, 3, 3)


def _response(text: str, atom_count: int) -> Response:
    frequencies = np.array(re.findall(r"= *(\S+) \[cm-1\]", text), dtype=float).reshape(3 * atom_count)
    if "Dielectric Tensor" not in text:
        return Response(frequencies, None, None)
    charges = _tensors_after("Effective Charges E-U", text, atom_count)
    (dielectric,) = _tensors_after("Dielectric Tensor", text, 1)
    # The Born charges of a neutral cell add up to zero.
    return Response(frequencies, charges - charges.mean(axis=0), dielectric)


def _with_second_step(output: Output, folder: Path, calculation: Calculation) -> Output:
    """Add what the program that ran after the SCF gave."""
    if calculation.kpoints is not None:
        xml = fromstring(read_output(folder, XML))
        row = _numbers(xml, "output/band_structure/ks_energies/eigenvalues")
        energies = _by_spin(row, len(calculation.kpoints), int(calculation.settings["nspin"]))
        return replace(output, energies_at_kpoints_ev=energies * Hartree)
    if calculation.wants_potential:
        potential_ry = planar_average(read_output(folder, POTENTIAL))
        return replace(output, potential_ev=potential_ry * Hartree / 2)
    if calculation.response:
        return replace(output, response=_response(read_output(folder, DYNAMICAL_MATRIX), len(calculation.atoms)))
    return output


def read_results(folder: Path, calculation: Calculation) -> PwResults | None:
    """Read a job's numbers. Return None if a file is missing, is cut short or holds NaN."""
    xml = read_output(folder, SCF_XML)
    if not xml or has_closing_scf(calculation):
        xml = read_output(folder, XML)
    try:
        results = _scf_results(fromstring(xml), calculation)
        return replace(results, output=_with_second_step(results.output, folder, calculation))
    except (ParseError, LookupError, ValueError):
        return None
