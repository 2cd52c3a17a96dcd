/** An error of the outside world, which the workflow has to survive. Any other is a fault of ours. */
export class Mishap extends Error {}
