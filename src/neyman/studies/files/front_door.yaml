# Does the interval of front_door cover, when an unseen cause confounds the treatment?
name: front_door
designs: [mediated, moderated]
replications: 300
seed: 2
