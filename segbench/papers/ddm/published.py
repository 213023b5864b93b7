"""The figures that the DDM paper prints. They are shown only in columns marked as the paper's."""

#: The methods of Table 1, in its order.
METHODS = ("idm", "hmm", "hmdm", "shekhovtsov", "duchenne", "ddm")

#: Table 1: the matching ratio P of those methods, in percent.
TABLE_1 = {
    "legbent": (89.5, 81.3, 83.8, 88.5, 77.1, 94.6),
    "pushup": (73.5, 87.7, 88.5, 94.8, 82.8, 96.2),
    "situp1": (88.4, 94.5, 95.0, 93.3, 92.0, 97.2),
    "situp2": (86.3, 95.8, 96.4, 92.9, 92.6, 98.1),
    "curvature": (67.4, 85.3, 86.8, 87.4, 75.0, 93.0),
    "pullup": (81.0, 92.9, 89.3, 93.8, 89.8, 94.7),
    "basketball": (60.9, 62.7, 66.3, 73.9, 56.9, 77.7),
    "bone": (78.0, 90.8, 91.4, 94.4, 82.5, 95.3),
    "comma": (99.5, 94.6, 95.5, 97.5, 97.9, 99.0),
    "delphis": (53.6, 69.2, 70.9, 83.3, 65.6, 83.2),
    "device": (88.4, 91.3, 93.4, 97.2, 91.7, 98.1),
    "elephant": (79.1, 83.5, 85.7, 91.2, 82.8, 91.3),
    "football": (54.4, 63.2, 65.2, 77.5, 57.4, 81.8),
    "glass": (95.1, 84.5, 86.2, 99.1, 97.5, 98.2),
    "goose": (68.3, 77.0, 81.1, 88.5, 72.9, 92.9),
    "horse": (65.9, 74.2, 77.0, 83.5, 72.6, 86.7),
    "pose1": (67.6, 84.6, 87.1, 86.3, 74.1, 88.8),
    "pose2": (62.8, 76.3, 79.2, 75.4, 68.2, 84.7),
    "pose3": (67.7, 82.9, 82.4, 88.6, 74.9, 91.6),
    "jump": (47.4, 73.8, 76.5, 79.1, 49.5, 82.3),
    "jumpjack": (67.8, 75.5, 82.2, 80.9, 68.9, 87.8),
    "longjump": (54.6, 78.1, 79.5, 81.6, 62.9, 88.1),
    "run": (61.7, 63.8, 67.3, 78.0, 64.4, 84.3),
    "step": (62.0, 87.6, 86.5, 92.0, 70.6, 95.3),
    "walk": (81.2, 76.1, 77.5, 82.8, 57.4, 87.8),
    "mean": (71.9, 81.1, 82.8, 87.3, 75.2, 90.7),
}
#: Section 5.1: in how many of the 25 groups DDM is best.
GROUPS_WON = 22

#: Table 2: the error on USPS, in percent.
TABLE_2 = {"euclidean": 5.6, "svm": 4.0, "hmm": 2.7, "idm": 2.4, "hungarian": 2.2, "ddm": 1.9, "hmdm": 1.9}
