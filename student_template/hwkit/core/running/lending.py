"""Where the judge's reference still finds Parcel."""

from autograder.sandbox.lending import Parcel as Parcel
