"""What a model costs to build and run: net present value, break-even and cost-effectiveness."""
