"""What a column's name says that it is. The patterns are for `Header.words`."""

ROLES = {
    "latitude": r"\b[ps]?lat(itude)?\b|^y$",
    "longitude": r"\b[ps]?(long?|lng|longitude)\b|^x$",
    "declination": r"\b[sm]?decl?(ination)?\b|^d[gs]?\b",
    "inclination": r"\b[sm]?incl?(ination)?\b|^i[gs]?\b",
    "right ascension": r"\bra(j?2000|deg)?\b|\bright ascension\b",
    "celestial declination": r"\b(de|decl?|declination)(j?2000|deg)?\b",
    "trend": r"\btrend\b",
    "plunge": r"\bplunge\b",
    "strike": r"\bstrike\b",
    "dip direction": r"\bdip ?(dir|az)|^dd$",
    "dip": r"\bdip\b(?! (dir|az|quad|sense|side))",
    "phi1": r"\b(phi|euler) ?1\b",
    "Phi": r"\bphi\b(?! ?[12])|\beuler ?2\b",
    "phi2": r"\b(phi ?2|euler ?3)\b",
    "angle about x": r"\broll\b",
    "angle about y": r"\bpitch\b",
    "angle about z": r"\byaw\b",
}
AZIMUTH = r"\b(azi?|azimuth|bearing)\b"
# Other pairs of names that settle which of a form's two angles is which.
ALSO = {
    "latlon": [(ROLES["celestial declination"], ROLES["right ascension"]), (r"\b(el|elevation)\b", AZIMUTH)],
    "decinc": [(AZIMUTH, ROLES["inclination"])],
    "trend-plunge": [(AZIMUTH, ROLES["plunge"])],
}
# Names of three Euler angles, in their order.
TRIPLES = [("alpha", "beta", "gamma"), ("phi", "theta", "psi"), ("rot", "tilt", "psi"), ("a", "b", "c")]

DIHEDRAL = r"\b(phi|psi|chi|omega|dihedrals?|torsions?)\d*\b"
ANGLE = (
    rf"{DIHEDRAL}|\b((w|wind|wave)?dir(ection)?s?|m?wd|bearings?|azimuths?|azi?|headings?|angles?|aspect"
    r"|strike|theta)\d*\b"
)
PLACE = r"\b(lat|latitude|long?|lng|longitude)\b"
COUNTER = r"\b(id|no|nr|idx|index|row|obs|record|serial)\b"
COUNTS = r"^(counts?|freq|frequency|frequencies|tally)\b|\bcounts?$|^(number|no) of\b"
MAYBE_COUNTS = r"^(n|n ?obs|number)$"
NO_COORDINATE = (
    rf"{COUNTER}|{COUNTS}|\b(n|t|site|group|time\w*|date|year|month|day|hours?|min|minutes?|step|frame"
    r"|(w|wind)?spe*d|ws|gust|vel|velocity|depth|weight|m/s|km/h|mph|knots?|kts?|temp\w*)\b"
    r"|(°|\bdeg(rees?)?) ?[cf]\b"
)
# Something about another column.
ANCILLARY = r"\b(err\w*|sd|std\w*|sigma|unc\w*|var|qc|flag|quality)\b"

HOURS = r"\b(h|hh|hrs?|hours?)\b"
TIME_OF_DAY = rf"{HOURS}|\b(time|clock|tod)\b"
DAYS = r"\b(days?|doy|yday|weekday|dow)\b"
WITHIN = {"day": TIME_OF_DAY, "week": DAYS, "year": rf"{DAYS}|\b(months?|weeks?)\b"}  # a period
PERIODIC = rf"{TIME_OF_DAY}|{DAYS}|\b(phase|months?|weeks?|minutes?|seconds?|m?jd)\b"

QUADRANT = r"^((dip|plunge) ?)?(quad\w*|dir|direction|side|towards?)\b|\bdip ?(dir|az|sense)"
MINUTES = r"^(mm|mins?|minutes?)$"
PHASE = r"^(phase|mineral)( ?(id|name|no|index))?$"
TILT_CORRECTION = r"\btilt ?corr(ection|ected)?$|^(dir )?comp(onent)? name$|^(coords?|coordinates)$"
