@univariate false
@dimensions 2
@classLabel true up down
@data
0,-1,-2:0,0,0:down
0,2,4,6:0,1,2,0:up
0,-3,-6:0,2,1:down
0,4,8,12:0,0,0,0:up
0,-5,-10:0,1,2:down
0,6,12,18:0,2,1,0:up
