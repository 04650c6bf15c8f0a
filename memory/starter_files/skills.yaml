- id: s-e4d8a9dad2
  kind: skill
  text: 'Find the equilibrium cell and the bulk modulus from an equation of state: eos for bcc crystals on abacus.'
  scope: {task: eos, engine: abacus, family: bcc}
  provenance: {author: matlore, date: '2026-12-26T09:07:46.569618Z', task: eos, run: r-02bade1f26, engine_version: 3.10.1,
    validation: validated}
  track:
    held: 6
    failed: 4
    maturity: 0.5246
    generalisability: 0.8333
    held_on: ['Na:bcc', 'Nb:bcc', 'V:bcc', 'Mo:bcc', 'W:bcc', 'Ta:bcc']
  recipe: eos
  parameters: {volume_factor: 1.0042}
  prerequisites: [the abacus engine]
  steps: [reduce the crystal to its primitive cell, 'test the cutoff, and look for a magnetic moment, on a coarse mesh',
    test the mesh and the smearing at the two ends of the scan, 'scan the volumes on one mesh, relaxing whatever symmetry
      leaves free', 'fit a Birch-Murnaghan curve, and compare it with the stress']
  validation: [relaxation, minimum, moment, fit, stress, cutoff, mesh, smearing, spin, scf]
  failure_modes: [cutoff_too_low, minimum_not_bracketed, mesh_too_coarse, stress_disagrees, other_spin_order_lower, smearing_too_wide]
  sources: {'Li:bcc': r-fa0d19d01b, 'K:bcc': r-ba83cf1792, 'Na:bcc': r-3ab1242c7a, 'Rb:bcc': r-9192617ff2, 'Ba:bcc': r-75be85fcff,
    'Nb:bcc': r-afa903afc0, 'V:bcc': r-13af4931d0, 'Mo:bcc': r-43dba66ae3, 'W:bcc': r-d6e4c280fc, 'Ta:bcc': r-f9d3f07d1b,
    'Fe:bcc': r-02bade1f26}
- id: s-26e1b3ed86
  kind: skill
  text: 'Find the equilibrium cell and the bulk modulus from an equation of state: eos for diamond crystals on abacus.'
  scope: {task: eos, engine: abacus, family: diamond}
  provenance: {author: matlore, date: '2026-12-26T09:09:41.111919Z', task: eos, run: r-21d441cbd9, engine_version: 3.10.1,
    validation: validated}
  track:
    held: 1
    failed: 2
    maturity: 0.294
    held_on: ['Si:diamond']
  recipe: eos
  parameters: {volume_factor: 1.0259}
  prerequisites: [the abacus engine]
  steps: [reduce the crystal to its primitive cell, 'test the cutoff, and look for a magnetic moment, on a coarse mesh',
    test the mesh and the smearing at the two ends of the scan, 'scan the volumes on one mesh, relaxing whatever symmetry
      leaves free', 'fit a Birch-Murnaghan curve, and compare it with the stress']
  validation: [relaxation, minimum, fit, stress, cutoff, mesh, smearing, spin, scf]
  failure_modes: [cutoff_too_low, minimum_not_bracketed]
  sources: {'C:diamond': r-98a5c01e94, 'Si:diamond': r-af965c2163, 'Ge:diamond': r-0839e6ad26, 'Sn:diamond': r-21d441cbd9}
- id: s-bc9d552b52
  kind: skill
  text: 'Find the equilibrium cell and the bulk modulus from an equation of state: eos for fcc crystals on abacus.'
  scope: {task: eos, engine: abacus, family: fcc}
  provenance: {author: matlore, date: '2026-12-26T09:09:26.331838Z', task: eos, run: r-a1539dc69c, engine_version: 3.10.1,
    validation: validated}
  track:
    held: 4
    failed: 7
    maturity: 0.2352
    generalisability: 0.75
    held_on: ['Sr:fcc', 'Ni:fcc', 'Cu:fcc', 'Al:fcc']
  recipe: eos
  parameters: {volume_factor: 1.0225}
  prerequisites: [the abacus engine]
  steps: [reduce the crystal to its primitive cell, 'test the cutoff, and look for a magnetic moment, on a coarse mesh',
    test the mesh and the smearing at the two ends of the scan, 'scan the volumes on one mesh, relaxing whatever symmetry
      leaves free', 'fit a Birch-Murnaghan curve, and compare it with the stress']
  validation: [relaxation, minimum, fit, stress, cutoff, mesh, smearing, spin, scf]
  failure_modes: [minimum_not_bracketed, cutoff_too_low, other_spin_order_lower, mesh_too_coarse]
  sources: {'Ca:fcc': r-39613ca6aa, 'Sr:fcc': r-334e5522da, 'Rh:fcc': r-0a8a8b459d, 'Ni:fcc': r-00a41640b4, 'Ir:fcc': r-0b894ec4f9,
    'Pd:fcc': r-7dacfe9041, 'Pt:fcc': r-a1539dc69c, 'Cu:fcc': r-0513705ca0, 'Ag:fcc': r-f772eb231e, 'Au:fcc': r-4c00409920,
    'Al:fcc': r-d00563019c, 'Pb:fcc': r-75c173ecb3}
- id: s-c3c5f70f79
  kind: skill
  text: For eos of bcc crystals on abacus, start with volume_factor=1.0042 ecutwfc=65. It held on Nb:bcc, V:bcc, Mo:bcc,
    W:bcc.
  scope: {task: eos, engine: abacus, family: bcc}
  provenance: {author: matlore, date: '2026-12-26T09:00:55.805806Z', task: eos, validation: validated}
  recipe: eos
  parameters: {volume_factor: 1.0042, ecutwfc: 65}
  steps: ['For bcc metals on abacus (except K:bcc, Ba:bcc, Mo:bcc, W:bcc), start with ecutwfc=65. Seen on Li:bcc: the
      cutoff is too low: going from ecutwfc 50 Ry to ecutwfc 65 Ry moves the lattice by 0.221% and the bulk modulus by
      17.2%, and the stress by 1.53 GPa.', 'Find the equilibrium cell and the bulk modulus from an equation of state:
      eos for bcc crystals on abacus.']
  sources: {'Nb:bcc': r-b074f3815c, 'V:bcc': r-1af4607349, 'Mo:bcc': r-56df4efa56, 'W:bcc': r-cda2e18b7d}
  stands_for: [g-93527fd4e0, s-e4d8a9dad2]
