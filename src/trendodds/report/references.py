"""The works that a methods paragraph cites, as a list and as BibTeX."""

from typing import NamedTuple
from unicodedata import normalize

from trendodds import __version__
from trendodds.data.formatting import join_words

REFERENCES_FILE = "references.bib"
SOFTWARE_TITLE = "trendodds: Bayesian model comparison for trends and threshold crossings"


class Reference(NamedTuple):
    """A journal article. Each author is "Family, I."."""

    authors: tuple[str, ...]
    year: int
    title: str
    journal: str
    volume: int
    doi: str

    @property
    def citation(self) -> str:
        """The form in running text, such as "Kass and Raftery 1995"."""
        names = [author.partition(",")[0] for author in self.authors]
        return f"{join_words(names) if len(names) < 3 else f'{names[0]} et al.'} {self.year}"

    def describe(self) -> str:
        """Format an entry of the reference list."""
        return f"{join_words(self.authors)} ({self.year}). {self.title}. {self.journal} {self.volume}. doi:{self.doi}"

    def to_bibtex(self) -> str:
        """Format a BibTeX entry."""
        fields = self._asdict() | {"title": f"{{{self.title}}}"}
        fields = {"author": " and ".join(fields.pop("authors"))} | fields
        name = normalize("NFKD", self.citation.split()[0].lower()).encode("ascii", "ignore").decode()
        return _format_entry("article", f"{name}{self.year}", fields)


REFERENCES = (
    Reference(
        ("Cappé, O.", "Douc, R.", "Guillin, A.", "Marin, J.-M.", "Robert, C. P."),
        2008,
        "Adaptive importance sampling in general mixture classes",
        "Statistics and Computing",
        18,
        "10.1007/s11222-008-9059-x",
    ),
    Reference(
        ("Durbin, J.", "Koopman, S. J."),
        1997,
        "Monte Carlo maximum likelihood estimation for non-Gaussian state space models",
        "Biometrika",
        84,
        "10.1093/biomet/84.3.669",
    ),
    Reference(
        ("Hoeting, J. A.", "Madigan, D.", "Raftery, A. E.", "Volinsky, C. T."),
        1999,
        "Bayesian model averaging: a tutorial",
        "Statistical Science",
        14,
        "10.1214/ss/1009212519",
    ),
    Reference(
        ("Kass, R. E.", "Raftery, A. E."),
        1995,
        "Bayes factors",
        "Journal of the American Statistical Association",
        90,
        "10.1080/01621459.1995.10476572",
    ),
    Reference(
        ("Skilling, J.",),
        2006,
        "Nested sampling for general Bayesian computation",
        "Bayesian Analysis",
        1,
        "10.1214/06-BA127",
    ),
    Reference(
        ("Speagle, J. S.",),
        2020,
        "dynesty: a dynamic nested sampling package for estimating Bayesian posteriors and evidences",
        "Monthly Notices of the Royal Astronomical Society",
        493,
        "10.1093/mnras/staa278",
    ),
    Reference(
        ("Yao, Y.", "Vehtari, A.", "Simpson, D.", "Gelman, A."),
        2018,
        "Using stacking to average Bayesian predictive distributions",
        "Bayesian Analysis",
        13,
        "10.1214/17-BA1091",
    ),
)


def find_references(text: str) -> list[Reference]:
    """List the works that a text cites, in alphabetical order."""
    return [reference for reference in REFERENCES if reference.citation in text]


def format_bibliography(text: str) -> str:
    """Format the BibTeX of trendodds and of the works that a text cites."""
    fields = {
        "author": "{The trendodds developers}",
        "title": f"{{{SOFTWARE_TITLE}}}",
        "note": f"Version {__version__}",
    }
    software = _format_entry("misc", "trendodds", fields)
    return "\n".join([software, *(reference.to_bibtex() for reference in find_references(text))])


def _format_entry(kind: str, key: str, fields: dict[str, str]) -> str:
    return f"@{kind}{{{key},\n" + "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items()) + "}\n"
